"""The experiments of Luo, Shi and Gan (2022), sections III-B and III-C, and the paper's claims."""
