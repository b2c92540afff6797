"""The plant's signals: what a value means, how long it holds, and which pallets it describes."""
