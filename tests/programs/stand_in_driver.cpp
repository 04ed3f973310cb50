// A stand-in for the CUDA driver. It runs nothing, and prints what a GPU would run, in order.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <string>

struct Node {
  const char* function;
  unsigned geometry[7];
  void **parameters, **extra;
};
using Graph = std::deque<std::string>;

// The kernel's name and its first argument.
static std::string describe(const char* function, void** extra) {
  return std::string(function) + " " + std::to_string(*static_cast<int*>(extra[1]));
}

extern "C" {

#define SUCCEEDS(name) int name() { return 0; }
SUCCEEDS(cuInit) SUCCEEDS(cuCtxSetCurrent) SUCCEEDS(cuModuleLoadData) SUCCEEDS(cuModuleGetGlobal_v2)
SUCCEEDS(cuMemcpyHtoD_v2) SUCCEEDS(cuMemsetD8_v2) SUCCEEDS(cuMemFree_v2)

int cuDriverGetVersion(int* version) { return *version = atoi(getenv("DRIVER_VERSION")), 0; }
int cuDeviceGetCount(int* count) { return *count = 4, 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char* name) { return strcpy(name, "stand-in"), 0; }
int cuDevicePrimaryCtxRetain(void*, int device) { return printf("device %d\n", device), 0; }
int cuDeviceGetAttribute(int* value, int attribute) {
  const int major = 75, minor = 76;
  return *value = attribute == major ? 8 : attribute == minor ? 0 : 128, 0;
}
int cuMemAlloc_v2(void** address, size_t bytes) { return *address = calloc(bytes, 1), 0; }
int cuMemHostAlloc(void** address, size_t bytes) { return cuMemAlloc_v2(address, bytes); }
int cuModuleGetFunction(char** function, void*, const char* name) { return *function = strdup(name), 0; }

int cuStreamSynchronize() { return puts("wait"), fflush(stdout); }
int cuMemcpyAsync() { return puts("copy"), 0; }
int cuLaunchKernel(const char* function, int, int, int, int, int, int, int, void*, void**, void** extra) {
  return puts(describe(function, extra).c_str()), 0;
}

int cuGraphCreate(Graph** graph) { return *graph = new Graph, 0; }
int cuGraphAddKernelNode_v2(std::string** node, Graph* graph, std::string** after, size_t count, const Node* launch) {
  if (graph->empty() ? count != 0 : count != 1 || *after != &graph->back()) abort();
  return *node = &graph->emplace_back(describe(launch->function, launch->extra)), 0;
}
int cuGraphInstantiateWithFlags(Graph** executable, Graph* graph) { return *executable = graph, 0; }
int cuGraphExecKernelNodeSetParams_v2(Graph*, std::string* node, const Node* launch) {
  return *node = describe(launch->function, launch->extra), 0;
}
int cuGraphLaunch(Graph* graph) {
  puts("graph");
  for (const std::string& launch : *graph) puts(launch.c_str());
  return 0;
}

}
