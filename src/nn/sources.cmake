ricci_sources(checks.cpp)
ricci_sources(activations.cpp arguments.cpp attention.cpp attention_passes.cpp built_formula.cpp
              class_losses.cpp ctc_loss.cpp indexing.cpp linear.cpp losses.cpp norms.cpp recurrence.cpp
              recurrent.cpp rows.cpp softmax.cpp)
