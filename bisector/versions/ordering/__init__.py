"""Puts versions in order: releases and nightlies, commits, image tags, and the changes between two environments."""
