"""Where knowledge comes from: folders, exports and live help centres."""
