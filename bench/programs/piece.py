"""`piece.py FROM TO`: a simulated device, which sleeps as if it did $SPEED units a second, and from the moment
$SLOW_AT a quarter as many."""
import os
import sys
import time

seconds = (int(sys.argv[2]) - int(sys.argv[1])) / float(os.environ["SPEED"])
until_slow = float(os.environ["SLOW_AT"]) - time.time() if os.environ["EVENKEEL_KIND"] == "fast" else seconds
time.sleep(seconds + 3 * min(max(seconds - until_slow, 0), seconds))
