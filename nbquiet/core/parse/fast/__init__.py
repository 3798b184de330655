"""These paths take many lines at once, without parsing each."""
