"""Where cases run: this machine, its cards, Wine and the emulators."""
