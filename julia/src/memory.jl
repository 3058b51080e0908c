# The collector sees only a tensor's few bytes, and would let a device fill up. So Ricci counts the
# memory that results hold, and asks for a collection as it grows.

const HELD_BYTES = Threads.Atomic{Int}(0)
const NEXT_QUICK_COLLECTION = Threads.Atomic{Int}(0)
const NEXT_FULL_COLLECTION = Threads.Atomic{Int}(0)
const COLLECTION_BYTES = 128 << 20

function note_held(bytes::Int)
    held = Threads.atomic_add!(HELD_BYTES, bytes)
    held < NEXT_QUICK_COLLECTION[] + COLLECTION_BYTES || collect_results()
    return nothing
end

note_released(bytes::Int) = Threads.atomic_sub!(HELD_BYTES, bytes)

# What has outlived one quick collection is freed only by a full one.
function collect_results()
    GC.gc(false)
    if HELD_BYTES[] > NEXT_FULL_COLLECTION[] + 4COLLECTION_BYTES
        GC.gc(true)
        NEXT_FULL_COLLECTION[] = HELD_BYTES[] + HELD_BYTES[] ÷ 4
    end
    NEXT_QUICK_COLLECTION[] = HELD_BYTES[]
    NEXT_FULL_COLLECTION[] = min(NEXT_FULL_COLLECTION[], 2HELD_BYTES[])
end

"Runs `allocating`, and once more after a full collection if a device had no room."
@inline function with_room(allocating)
    try
        return allocating()
    catch error
        error isa RicciError && occursin("out of memory", error.message) || rethrow()
    end
    GC.gc(true)
    return allocating()
end
