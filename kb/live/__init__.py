"""kb watch: live recognition, and its results on MQTT."""
