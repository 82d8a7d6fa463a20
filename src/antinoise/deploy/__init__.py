"""From a simulation to hardware: exported C, the sound card, and the index link."""
