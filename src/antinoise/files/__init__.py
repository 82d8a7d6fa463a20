"""Reading and writing audio, paths, plants and banks."""
