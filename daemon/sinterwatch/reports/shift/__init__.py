"""`report`: a shift, or any other span of the journal, on one sheet."""
