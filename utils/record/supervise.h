/* Recording a program that the recorder starts, until it and its descendants have ended. */
#pragma once

struct recorder;

int start_and_record(struct recorder *recorder);
