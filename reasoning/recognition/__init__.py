"""From windows to degrees, from degrees to activity instances, and the reasons for each."""
