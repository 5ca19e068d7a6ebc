#pragma once

#define BUCKETS 4096

#define READ_BYTES 256
