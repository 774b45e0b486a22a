/* Too large for the room that the loader keeps in each thread, so it is allocated. */
_Thread_local int counter[4096];
