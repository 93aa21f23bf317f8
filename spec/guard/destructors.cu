// These destructors name their own table of functions, and need many registers to call free.
struct Store {
    __device__ virtual ~Store() {}
    __device__ virtual int last() const { return 0; }
};

struct List : Store {
    int count, *items;
    __device__ List(int count) : count(count), items(new int[count]) { items[count - 1] = count; }
    __device__ ~List() override { delete[] items; }
    __device__ int last() const override { return items[count - 1]; }
};

__global__ void make_list(Store **slot, int count) { *slot = new List(count); }

__global__ void drop_store(Store **slot, int *out) {
    *out = (*slot)->last();
    delete *slot;
}
