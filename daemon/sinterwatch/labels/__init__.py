"""Labels of archived frames: their store, queue, shift logs and export."""
