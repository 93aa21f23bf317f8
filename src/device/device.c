/* The list of a device's live blocks, in which a pointer of unknown origin is looked up. */
#include "device/device.h"

void device_track(Block *block) {
    Device *device = block->device;
    pthread_mutex_lock(&device->lock);
    block->previous = NULL;
    block->next = device->blocks;
    if (block->next) block->next->previous = block;
    device->blocks = block;
    if (block->kind == BLOCK_DEVICE) device->used += block->size;
    device->generation++;
    pthread_mutex_unlock(&device->lock);
}

void device_untrack(Block *block) {
    Device *device = block->device;
    pthread_mutex_lock(&device->lock);
    *(block->previous ? &block->previous->next : &device->blocks) = block->next;
    if (block->next) block->next->previous = block->previous;
    if (block->kind == BLOCK_DEVICE) device->used -= block->size;
    device->generation++;
    pthread_mutex_unlock(&device->lock);
}

size_t device_bytes_used(Device *device) {
    pthread_mutex_lock(&device->lock);
    size_t used = device->used;
    pthread_mutex_unlock(&device->lock);
    return used;
}
