"""One module of routes for each area. They call the `Caselore` object and hold no logic."""
