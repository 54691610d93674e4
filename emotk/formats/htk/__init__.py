"""HTK's configuration, parameter, label and model files."""
