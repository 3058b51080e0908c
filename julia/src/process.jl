"The library's counters since the start, or since `reset_stats()`."
function stats()
    counters = Ref(CStats(sizeof(CStats), 0, 0, 0, 0))
    @checked ricci_get_stats(counters::Ref{CStats})
    (; kernels_compiled, launches, bytes_transferred, peak_bytes) = counters[]
    return (; kernels_compiled, launches, bytes_transferred, peak_bytes)
end

"Restarts the counters of `stats()`."
reset_stats() = @unchecked ricci_reset_stats()::Cvoid

"Sets the threads of the `cpu` device. Results do not depend on it."
set_num_threads(count::Integer) = @checked ricci_set_num_threads(count::Int32)

"Lets products on CUDA round their `Float32` factors to TF32, which keeps 11 of their 24 bits."
set_tf32(is_allowed::Bool) = @unchecked ricci_set_tf32(is_allowed::Int32)::Cvoid

"Gives the memory that the library keeps for reuse back to the system."
release_cached_memory() = @unchecked ricci_release_cached_memory()::Cvoid
