# Builds cudalua's two Lua modules into $(BUILD).
BUILD ?= build
CUDA_DIR ?= /usr/local/cuda
CFLAGS ?= -O2 -g
LUA ?= lua5.4

FLAGS := -std=c11 -D_GNU_SOURCE -Wall -Wextra -fPIC -fvisibility=hidden -pthread -Isrc -isystem /usr/include/lua5.4 \
	-isystem $(CUDA_DIR)/include -DCUDALUA_TOOLKIT='"$(CUDA_DIR)"' $(CFLAGS)
CORE := $(patsubst %.c,$(BUILD)/%.o,$(filter-out src/image/%,$(wildcard src/*/*.c src/*/*/*.c)))
IMAGE := $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/image/*.c))

all: $(BUILD)/cudalua/core.so $(BUILD)/cudalua/image.so

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/src/runtime/embedded.o: $(wildcard kernels/*.cu kernels/lib/*)

$(BUILD)/cudalua/core.so: $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -shared -Wl,-z,nodelete -o $@ $^ -L$(CUDA_DIR)/lib64 -lcudart_static -pthread -ldl -lrt -lm

$(BUILD)/cudalua/image.so: $(IMAGE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -shared -o $@ $^ -lpng -ljpeg

-include $(CORE:.o=.d) $(IMAGE:.o=.d)
