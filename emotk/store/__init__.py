"""Every file format that emotk reads or writes."""
