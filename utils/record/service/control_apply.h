/* What a request of `live -p` does to the recording. */
#pragma once

struct recorder;

/* Applies the request that has come, if any. Its client is answered once the hooks have changed. */
void serve_control_request(struct recorder *recorder);
