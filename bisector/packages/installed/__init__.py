"""Reads the packages of an environment from its files, without running them."""
