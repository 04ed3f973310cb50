//! Hands launches to the driver, which takes longer over one than a small kernel runs. So a run of
//! small launches that keeps recurring is held back, and goes as one graph.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use cudarc::driver::sys;
use rustc_hash::FxHashMap;

use super::driver::succeed;
use crate::device::backend::Geometry;

const LONGEST_RUN: usize = 32;
/// Fewer launches than this gain nothing from a graph.
const SHORTEST_RUN: usize = 4;
/// A graph costs as much to build as several launches of it save.
const SIGHTINGS_BEFORE_BUILDING: u32 = 3;
const MOST_GRAPHS: usize = 512;
const MOST_SIGHTED: usize = 4096;
/// A larger grid runs for long enough to hide the next launch.
const MOST_HELD_THREADS: u64 = 1 << 21;

/// A launch is held back only if the host is about to come back. A kernel earns a point whenever
/// that happens within this time, and loses `PENALTY` otherwise.
const PROMPT: Duration = Duration::from_micros(10);
const PENALTY: u8 = 16;
const TRUSTED: u8 = 32;

/// All of a launch but its arguments.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub(super) function: sys::CUfunction,
    pub(super) geometry: Geometry,
    words: usize,
}

#[derive(Default)]
pub(super) struct Launches {
    /// Those that are held back, and their arguments end to end.
    run: Vec<Shape>,
    words: Vec<u64>,
    sightings: FxHashMap<Vec<Shape>, u32>,
    graphs: FxHashMap<Vec<Shape>, Graph>,
    points: FxHashMap<sys::CUfunction, u8>,
    /// The latest launch, if nothing has followed it, and when the host went on from it.
    latest: Option<(sys::CUfunction, Instant)>,
}

impl Launches {
    /// # Safety
    /// The function must take exactly these words, and they must stay valid until the next wait.
    pub(super) unsafe fn push(
        &mut self,
        function: sys::CUfunction,
        geometry: Geometry,
        words: impl Iterator<Item = u64>,
    ) {
        self.score_latest();
        let is_held = geometry.threads() <= MOST_HELD_THREADS
            && self.points.get(&function).is_some_and(|points| *points >= TRUSTED);
        if !is_held {
            self.flush();
        }
        let before = self.words.len();
        self.words.extend(words);
        self.run.push(Shape { function, geometry, words: self.words.len() - before });
        if !is_held || self.run.len() == LONGEST_RUN {
            self.flush();
        }
        self.latest = Some((function, Instant::now()));
    }

    fn score_latest(&mut self) {
        if let Some((function, then)) = self.latest.take() {
            let points = self.points.entry(function).or_default();
            *points = match then.elapsed() < PROMPT {
                true => (*points + 1).min(TRUSTED + 2 * PENALTY),
                false => points.saturating_sub(PENALTY),
            };
        }
    }

    /// Starts what is held back. Call before anything else uses the stream.
    pub(super) fn flush(&mut self) {
        self.score_latest();
        if self.run.len() < SHORTEST_RUN || !self.replay() {
            for (shape, words) in each(&self.run, &self.words) {
                let Geometry { grid: [x, y, z], block: [a, b, c], shared_bytes, .. } =
                    shape.geometry;
                // SAFETY: the promise made to `push`.
                let status = with_buffer(words, |extra| unsafe {
                    let (function, stream) = (shape.function, null_mut());
                    sys::cuLaunchKernel(
                        function,
                        x,
                        y,
                        z,
                        a,
                        b,
                        c,
                        shared_bytes,
                        stream,
                        null_mut(),
                        extra,
                    )
                });
                succeed(status, "launch a kernel");
            }
        }
        self.run.clear();
        self.words.clear();
    }

    /// Starts the run as a graph, if it has one or has earned one. Says whether it did.
    fn replay(&mut self) -> bool {
        if let Some(graph) = self.graphs.get_mut(&self.run) {
            return graph.launch(&self.run, &self.words);
        }
        if self.sightings.len() == MOST_SIGHTED {
            self.sightings.clear();
        }
        let sightings = self.sightings.entry(self.run.clone()).or_default();
        *sightings = sightings.saturating_add(1);
        let builds = *sightings > SIGHTINGS_BEFORE_BUILDING && self.graphs.len() < MOST_GRAPHS;
        if builds {
            self.graphs.insert(self.run.clone(), Graph::new(&self.run, &self.words));
        }
        builds && self.replay()
    }
}

/// Each launch of a run, with its own words.
fn each<'a>(
    run: &'a [Shape],
    mut words: &'a [u64],
) -> impl Iterator<Item = (&'a Shape, &'a [u64])> {
    run.iter().map(move |shape| (shape, words.split_off(..shape.words).unwrap_or_default()))
}

/// Gives `call` the driver's `extra` list for arguments that lie in one buffer, which it copies
/// more quickly than a list of pointers.
fn with_buffer<R>(words: &[u64], call: impl FnOnce(*mut *mut c_void) -> R) -> R {
    let bytes = size_of_val(words);
    let mut extra = [
        sys::CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT as *mut c_void,
        words.as_ptr().cast_mut().cast(),
        sys::CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT as *mut c_void,
        std::ptr::from_ref(&bytes).cast_mut().cast(),
        sys::CU_LAUNCH_PARAM_END_AS_INT as *mut c_void,
    ];
    call(if words.is_empty() { null_mut() } else { extra.as_mut_ptr() })
}

/// A chain of launches. It lasts as long as the program.
struct Graph {
    executable: sys::CUgraphExec,
    nodes: Vec<sys::CUgraphNode>,
    /// The arguments that its nodes have now.
    words: Vec<u64>,
}

impl Graph {
    fn new(run: &[Shape], words: &[u64]) -> Self {
        let (mut graph, mut executable, mut nodes) = (null_mut(), null_mut(), Vec::new());
        // SAFETY: each call gets live pointers, and the driver copies what they point at.
        unsafe {
            succeed(sys::cuGraphCreate(&mut graph, 0), "build a graph");
            for (shape, words) in each(run, words) {
                let (mut node, previous) = (null_mut(), &nodes[nodes.len().saturating_sub(1)..]);
                let status = with_node(shape, words, |launch| {
                    sys::cuGraphAddKernelNode_v2(
                        &mut node,
                        graph,
                        previous.as_ptr(),
                        previous.len(),
                        launch,
                    )
                });
                succeed(status, "build a graph");
                nodes.push(node);
            }
            succeed(sys::cuGraphInstantiateWithFlags(&mut executable, graph, 0), "build a graph");
        }
        Self { executable, nodes, words: words.to_vec() }
    }

    /// Starts it with these arguments, unless so many have changed that it would save nothing.
    fn launch(&mut self, run: &[Shape], words: &[u64]) -> bool {
        let pairs = || each(run, words).zip(each(run, &self.words)).zip(&self.nodes);
        let changed = || pairs().filter(|(((_, new), (_, old)), _)| new != old);
        if changed().count() > run.len() / 2 {
            return false;
        }
        // SAFETY: the promise made to `push`. A change leaves earlier launches of the graph alone.
        unsafe {
            for (((shape, words), _), &node) in changed() {
                let status = with_node(shape, words, |launch| {
                    sys::cuGraphExecKernelNodeSetParams_v2(self.executable, node, launch)
                });
                succeed(status, "update a graph");
            }
            succeed(sys::cuGraphLaunch(self.executable, null_mut()), "launch a graph");
        }
        self.words.copy_from_slice(words);
        true
    }
}

fn with_node<R>(
    shape: &Shape,
    words: &[u64],
    call: impl FnOnce(&sys::CUDA_KERNEL_NODE_PARAMS) -> R,
) -> R {
    let Geometry { grid, block, shared_bytes, .. } = shape.geometry;
    with_buffer(words, |extra| {
        call(&sys::CUDA_KERNEL_NODE_PARAMS {
            func: shape.function,
            gridDimX: grid[0],
            gridDimY: grid[1],
            gridDimZ: grid[2],
            blockDimX: block[0],
            blockDimY: block[1],
            blockDimZ: block[2],
            sharedMemBytes: shared_bytes,
            kernelParams: null_mut(),
            extra,
            kern: null_mut(),
            ctx: null_mut(),
        })
    })
}

/// Starts a kernel whose blocks all run at once.
///
/// # Safety
/// As for `Launches::push`.
pub(super) unsafe fn launch_together(function: sys::CUfunction, geometry: Geometry, words: &[u64]) {
    let Geometry { grid: [x, y, z], block: [a, b, c], shared_bytes, .. } = geometry;
    let mut pointers: Vec<*mut c_void> =
        words.iter().map(|word| std::ptr::from_ref(word).cast_mut().cast()).collect();
    // SAFETY: the caller's promise.
    let status = unsafe {
        sys::cuLaunchCooperativeKernel(
            function,
            x,
            y,
            z,
            a,
            b,
            c,
            shared_bytes,
            null_mut(),
            pointers.as_mut_ptr(),
        )
    };
    succeed(status, "launch a kernel");
}
