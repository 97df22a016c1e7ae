"""Transformers' Trainer, on a tiny model that is made from a config."""

import demo
import torch
from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments

config = BertConfig(vocab_size=100, hidden_size=32, num_hidden_layers=2, num_attention_heads=2, intermediate_size=64)
model = BertForSequenceClassification(config)
model.register_forward_hook(lambda *_: demo.work())
data = [{"input_ids": torch.randint(100, (16,)), "labels": row % 2} for row in range(8000)]
arguments = TrainingArguments("out", num_train_epochs=100, report_to=[], use_cpu=True)
Trainer(model, arguments, train_dataset=data).train()
