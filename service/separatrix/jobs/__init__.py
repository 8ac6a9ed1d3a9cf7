"""Where a fit runs: on a thread if it is quick, else in a process of its own or on Dask."""
