"""Sets a point's variables on the hosts, and watches its passes."""
