"""Copy a data set whose variables carry a large table of attributes."""

import xarray as xr

metadata = {f"option{number}": number for number in range(300)}
data = xr.Dataset({f"field{number}": ("x", [1.0, 2.0], {"metadata": metadata}) for number in range(20)})


def workload():
    data.copy(deep=True)
