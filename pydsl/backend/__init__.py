"""From a module on branches and buffers to object code: the calling convention and the targets."""
