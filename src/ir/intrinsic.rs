//! The one table of intrinsic procedures, for sema and for every back end.
//!
//! A back end calls the function of the same name in the runtime or in `fortlift.cuh`. Specific
//! names (`dsqrt`, `amax1`) resolve to their generic, conversions to `ExprKind::Convert`, and
//! inquiries that are always constant (`kind`, `selected_real_kind`, `digits`...) to literals.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntrinsicClass {
    Elemental,
    /// Asks about its first argument without reading its value.
    Inquiry,
    /// Combines the elements of an array, or those along `dim`.
    Reduction,
    Transformational,
    Subroutine,
    /// CUDA Fortran device code only.
    Device,
}

macro_rules! intrinsics {
    ($($class:ident { $($variant:ident $name:literal $arguments:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Intrinsic { $($($variant,)*)* }

        impl Intrinsic {
            /// Looks up a lower-case generic name.
            pub fn named(name: &str) -> Option<Self> {
                match name { $($($name => Some(Self::$variant),)*)* _ => None }
            }

            pub fn name(self) -> &'static str {
                match self { $($(Self::$variant => $name,)*)* }
            }

            pub fn class(self) -> IntrinsicClass {
                match self { $($(Self::$variant => IntrinsicClass::$class,)*)* }
            }

            /// The keywords in order. `?` marks an optional argument, `!` one that is written,
            /// and `...` any number more. `kind` is not among the arguments in the IR.
            pub fn signature(self) -> &'static str {
                match self { $($(Self::$variant => $arguments,)*)* }
            }
        }
    };
}

impl Intrinsic {
    fn keywords(self) -> impl Iterator<Item = &'static str> {
        self.signature().split(' ').filter(|keyword| *keyword != "kind?")
    }

    /// Where the argument with this keyword stands in the IR.
    pub fn position(self, keyword: &str) -> Option<usize> {
        self.keywords().position(|word| word.trim_end_matches(['?', '!']) == keyword)
    }

    pub fn writes(self, position: usize) -> bool {
        self.keywords().nth(position).is_some_and(|word| word.contains('!'))
    }
}

intrinsics! {
    Elemental {
        Abs "abs" "a",
        Achar "achar" "i kind?",
        Acos "acos" "x",
        Acosh "acosh" "x",
        Adjustl "adjustl" "string",
        Adjustr "adjustr" "string",
        Aimag "aimag" "z",
        Aint "aint" "a kind?",
        Anint "anint" "a kind?",
        Asin "asin" "x",
        Asinh "asinh" "x",
        Atan "atan" "x",
        Atan2 "atan2" "y x",
        Atanh "atanh" "x",
        BesselJ0 "bessel_j0" "x",
        BesselJ1 "bessel_j1" "x",
        BesselJn "bessel_jn" "n x",
        BesselY0 "bessel_y0" "x",
        BesselY1 "bessel_y1" "x",
        BesselYn "bessel_yn" "n x",
        Btest "btest" "i pos",
        Ceiling "ceiling" "a kind?",
        Cmplx "cmplx" "x y? kind?",
        Conjg "conjg" "z",
        Cos "cos" "x",
        Cosh "cosh" "x",
        Dim "dim" "x y",
        Erf "erf" "x",
        Erfc "erfc" "x",
        Exp "exp" "x",
        Exponent "exponent" "x",
        Floor "floor" "a kind?",
        Fraction "fraction" "x",
        Gamma "gamma" "x",
        Hypot "hypot" "x y",
        Iachar "iachar" "c kind?",
        Iand "iand" "i j",
        Ibclr "ibclr" "i pos",
        Ibits "ibits" "i pos len",
        Ibset "ibset" "i pos",
        Ieor "ieor" "i j",
        Index "index" "string substring back? kind?",
        Ior "ior" "i j",
        Ishft "ishft" "i shift",
        Ishftc "ishftc" "i shift size?",
        Isnan "isnan" "x",
        Leadz "leadz" "i",
        LenTrim "len_trim" "string kind?",
        Log "log" "x",
        Log10 "log10" "x",
        LogGamma "log_gamma" "x",
        Max "max" "a1 a2 ...",
        Merge "merge" "tsource fsource mask",
        Min "min" "a1 a2 ...",
        Mod "mod" "a p",
        Modulo "modulo" "a p",
        Nearest "nearest" "x s",
        Nint "nint" "a kind?",
        Not "not" "i",
        Popcnt "popcnt" "i",
        Scale "scale" "x i",
        Scan "scan" "string set back? kind?",
        Shifta "shifta" "i shift",
        Shiftl "shiftl" "i shift",
        Shiftr "shiftr" "i shift",
        Sign "sign" "a b",
        Sin "sin" "x",
        Sinh "sinh" "x",
        Spacing "spacing" "x",
        Sqrt "sqrt" "x",
        Tan "tan" "x",
        Tanh "tanh" "x",
        Trailz "trailz" "i",
        Verify "verify" "string set back? kind?",
    }
    Inquiry {
        Allocated "allocated" "array",
        Associated "associated" "pointer target?",
        Epsilon "epsilon" "x",
        ExtendsTypeOf "extends_type_of" "a mold",
        Huge "huge" "x",
        IsContiguous "is_contiguous" "array",
        Lbound "lbound" "array dim? kind?",
        // Of `class(*)` data, the bytes in an element.
        Len "len" "string kind?",
        Loc "loc" "x",
        Present "present" "a",
        Rank "rank" "a",
        SameTypeAs "same_type_as" "a b",
        Shape "shape" "source kind?",
        Size "size" "array dim? kind?",
        Tiny "tiny" "x",
        Ubound "ubound" "array dim? kind?",
    }
    Reduction {
        All "all" "mask dim?",
        Any "any" "mask dim?",
        Count "count" "mask dim? kind?",
        Iall "iall" "array dim? mask?",
        Iany "iany" "array dim? mask?",
        Iparity "iparity" "array dim? mask?",
        Maxval "maxval" "array dim? mask?",
        Minval "minval" "array dim? mask?",
        Norm2 "norm2" "x dim?",
        Parity "parity" "mask dim?",
        Product "product" "array dim? mask?",
        Sum "sum" "array dim? mask?",
    }
    Transformational {
        CommandArgumentCount "command_argument_count" "",
        Cshift "cshift" "array shift dim?",
        DotProduct "dot_product" "vector_a vector_b",
        Eoshift "eoshift" "array shift boundary? dim?",
        Findloc "findloc" "array value dim? mask? kind? back?",
        Matmul "matmul" "matrix_a matrix_b",
        Maxloc "maxloc" "array dim? mask? kind? back?",
        Minloc "minloc" "array dim? mask? kind? back?",
        Pack "pack" "array mask vector?",
        Repeat "repeat" "string ncopies",
        Reshape "reshape" "source shape pad? order?",
        Spread "spread" "source dim ncopies",
        Transfer "transfer" "source mold size?",
        Transpose "transpose" "matrix",
        Trim "trim" "string",
        Unpack "unpack" "vector mask field",
    }
    Subroutine {
        CpuTime "cpu_time" "time!",
        DateAndTime "date_and_time" "date!? time!? zone!? values!?",
        ExecuteCommandLine "execute_command_line" "command wait? exitstat!? cmdstat!? cmdmsg!?",
        Exit "exit" "status?",
        GetCommand "get_command" "command!? length!? status!?",
        GetCommandArgument "get_command_argument" "number value!? length!? status!?",
        GetEnvironmentVariable "get_environment_variable" "name value!? length!? status!? trim_name?",
        MoveAlloc "move_alloc" "from! to!",
        RandomNumber "random_number" "harvest!",
        RandomSeed "random_seed" "size!? put? get!?",
        Sleep "sleep" "seconds",
        SystemClock "system_clock" "count!? count_rate!? count_max!?",
        // No source can name these. `Conform` gives an allocatable these extents unless it has
        // them already, from 1 or from the lower bounds that follow them.
        // `PointAt` aims a pointer at an address that `loc` or C
        // gave, with a lower and an upper bound for each dimension.
        Conform "<conform>" "array! extents ...",
        PointAt "<point_at>" "pointer! address bounds ...",
        // An item of READ or WRITE that `call` transfers, with the variables that it is given.
        DefinedIo "<defined_io>" "call unit! iostat! iomsg! iotype!? v_list!?",
    }
    Device {
        ActiveMask "activemask" "",
        AllSync "all_sync" "mask predicate",
        AllThreads "allthreads" "predicate",
        AnySync "any_sync" "mask predicate",
        AnyThread "anythread" "predicate",
        AtomicAdd "atomicadd" "mem! value",
        AtomicAnd "atomicand" "mem! value",
        AtomicCas "atomiccas" "mem! comp value",
        AtomicDec "atomicdec" "mem! imax",
        AtomicExch "atomicexch" "mem! value",
        AtomicInc "atomicinc" "mem! imax",
        AtomicMax "atomicmax" "mem! value",
        AtomicMin "atomicmin" "mem! value",
        AtomicOr "atomicor" "mem! value",
        AtomicSub "atomicsub" "mem! value",
        AtomicXor "atomicxor" "mem! value",
        Ballot "ballot" "predicate",
        BallotSync "ballot_sync" "mask predicate",
        Shfl "__shfl" "var src_lane width?",
        ShflDown "__shfl_down" "var delta width?",
        ShflUp "__shfl_up" "var delta width?",
        ShflXor "__shfl_xor" "var lane_mask width?",
        SyncThreads "syncthreads" "",
        SyncThreadsAnd "syncthreads_and" "predicate",
        SyncThreadsCount "syncthreads_count" "predicate",
        SyncThreadsOr "syncthreads_or" "predicate",
        SyncWarp "syncwarp" "mask?",
        ThreadFence "threadfence" "",
        ThreadFenceBlock "threadfence_block" "",
        ThreadFenceSystem "threadfence_system" "",
    }
}
