// Empty, so that it suits every processor.
