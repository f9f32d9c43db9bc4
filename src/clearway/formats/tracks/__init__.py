"""Air traffic from files: ADS-B tracks, BlueSky scenarios and a sector's outline."""
