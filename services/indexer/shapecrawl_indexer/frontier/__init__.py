"""The URLs that wait, the hosts that they wait for, and the one writer of their rows."""
