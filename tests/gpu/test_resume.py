def test_going_on_with_another_card_is_pointed_out(user, users_machine, frameworks):
    users_machine("4 H100, driver 580")
    frameworks.workload("torch")
    frameworks.torch("2.8.0")
    frameworks.torch("2.9.0")
    cut = user.bisect("2.8.0", "2.9.0", "--budget", "1ms", CUDA_VISIBLE_DEVICES="0")
    same_card = user.call("resume", cut.folder, "--json", CUDA_VISIBLE_DEVICES="0")
    assert "gpu-changed" not in same_card.warnings()
    other_card = user.call("resume", cut.folder, "--json", CUDA_VISIBLE_DEVICES="1")
    assert "went on with another (NVIDIA H100 80GB HBM3)" in other_card.warnings()["gpu-changed"]
