"""The running gateway, which joins the probes, the sensors, the store and the PLC."""
