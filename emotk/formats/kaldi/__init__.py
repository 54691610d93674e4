"""Kaldi's archives and data folders."""
