"""From samples to log ratios, and from log ratios to intervals, levels and a posterior."""
