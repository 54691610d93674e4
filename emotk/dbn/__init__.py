"""Restricted Boltzmann machines and the networks made of them, written over `device.Device`."""
