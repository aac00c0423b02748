"""What differs between architectures, kinds of device and drivers. Nothing here talks to a host."""
