from memclinic.running.reports.diagnosis import first_sentence


def test_other_processes_on_the_gpu_do_not_push_out_pytorchs_own_figures():
    others = "Process 2696 has 696.00 MiB memory in use. " * 30
    figures = "Of the allocated memory 68.50 MiB is allocated by PyTorch."
    assert first_sentence(f"CUDA out of memory. {others}{figures}").endswith(figures)
