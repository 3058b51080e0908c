ricci_sources(activations.cpp arguments.cpp attention.cpp attention_passes.cpp audio.cpp class_losses.cpp
              ctc_loss.cpp indexing.cpp likelihood_losses.cpp linear.cpp losses.cpp margin_losses.cpp
              norms.cpp recurrence.cpp recurrent.cpp rows.cpp softmax.cpp standardise.cpp)
