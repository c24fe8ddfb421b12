"""Every feature, through each way that users call it, on inputs of three sizes."""
