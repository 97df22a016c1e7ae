"""Ordered candidates: releases, nightlies, changes between two locks, commits and images."""
