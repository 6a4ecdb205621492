"""From a module on branches and buffers to object code that follows `pydsl.runtime.abi`."""
