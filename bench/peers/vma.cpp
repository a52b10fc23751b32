// VulkanMemoryAllocator's virtual block, with its default strategy. It calls no Vulkan function.

#define VMA_IMPLEMENTATION
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 0
#include <cstdio>
#include <vma/vk_mem_alloc.h>

using block = VmaVirtualAllocation;

static VmaVirtualBlock region;
static uint64_t granule;

static void peer_open(uint64_t granule_size, uint64_t capacity) {
  granule = granule_size;
  VmaVirtualBlockCreateInfo info = {};
  info.size = capacity;
  if (vmaCreateVirtualBlock(&info, &region) != VK_SUCCESS) abort();
}

// Rounding the size aligns every block, and spares the allocator its search for an aligned place.
static block peer_alloc(uint64_t size) {
  VmaVirtualAllocationCreateInfo info = {};
  info.size = (size + granule - 1) & -granule;
  block b;
  VkDeviceSize offset;
  if (vmaVirtualAllocate(region, &info, &b, &offset) != VK_SUCCESS) abort();
  return b;
}

static void peer_free(block b) { vmaVirtualFree(region, b); }

static block peer_realloc(block b, uint64_t size) {
  peer_free(b);
  return peer_alloc(size);
}

#include "replay.h"
