"""The demo: from a simulated plant's files to a PLC register.

The data are 14 weeks of the IWA Benchmark Simulation Model No. 2 under DO control, at 15 minutes, with
noise added to the probes. They were computed with bsm2-python (BSD-3-Clause).
"""
