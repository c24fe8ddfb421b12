"""What an operator can do about each reason."""

from imhoff_edge.path.quality import Reason

ADVICE = {
    Reason.INPUT_MISSING: "Check the probe and its cable. Meanwhile a stand-in is used.",
    Reason.INPUT_IMPOSSIBLE: "Check the probe, and whether its unit or range was changed.",
    Reason.INPUT_FROZEN: "Check whether the probe is on hold, out of the water or stuck.",
    Reason.FAR_OUTSIDE: "If the reading is true, take a lab sample now: the model is guessing.",
    Reason.UNFAMILIAR: "One probe may be off, or the plant is run in a new way. Take a lab sample.",
    Reason.WARMING_UP: "This passes by itself.",
    Reason.DRIFT: "Clean and calibrate the probes. If the alarm stays, retrain the model.",
    Reason.UNPROVEN: "Do not control from this number. Keep entering lab results, and retrain.",
    Reason.INPUTS_LOST: "Check the instruments and their link. The estimate comes back by itself.",
    Reason.STALLED: "If this lasts, restart the gateway and read its log.",
    Reason.SIMULATED: "This gateway is on a test bench.",
    Reason.EXTRAPOLATING: "The range is wider for that. Retraining will take in the new conditions.",
    Reason.LAB_OVERDUE: "Enter the latest lab results.",
    Reason.STORE_FAULT: "Estimates go on, but history may be lost. Check the gateway's disk.",
    Reason.CLOCK: "Check the gateway's time.",
}
