"""Crawls under seeded faults, each compared with an undisturbed one."""
