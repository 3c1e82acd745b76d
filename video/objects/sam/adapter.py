"""SAM 2 (Ravi et al., 2024) through `transformers`, on square RGB pictures of `SIDE` pixels. Its odds are coarser."""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

DEFAULT_MODEL = "facebook/sam2.1-hiera-tiny"
SIDE = 512  # half of what the model was trained at, for an eighth of the time
MEAN, SPREAD = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)  # ImageNet's
HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")

SamSource = bool | str | os.PathLike[str]  # True for the default; a name on the Hugging Face hub; or a folder


class Sam:
    def __init__(self, source: SamSource) -> None:
        try:
            import torch
            import transformers
        except ImportError as error:
            raise ValueError("SAM 2 needs the sam extra: pip install 'vidstate[sam]'") from error
        self._torch, self._session = torch, transformers.Sam2VideoInferenceSession
        self._model = _load(transformers, DEFAULT_MODEL if isinstance(source, bool) else source)

    def outline(self, picture: np.ndarray, box: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Three readings of a box's corners and of each point: their log odds, and the IoU that the model expects."""
        model, tensor = self._model, self._torch.from_numpy
        with self._torch.inference_mode(), self._precision():
            *finer, coarse = model.get_image_embeddings(self._pixels(picture)[None])
            places, clicks = model.get_image_wide_positional_embeddings(), tensor(points[None, :, None])
            prompts = (
                model.get_prompt_embeddings(input_boxes=tensor(box.reshape(1, 1, 4))),
                model.get_prompt_embeddings(clicks, self._torch.ones(clicks.shape[:3], dtype=self._torch.int)),
            )
            found = [model.mask_decoder(coarse, places, *prompt, True, finer)[:2] for prompt in prompts]
        odds, ious = (self._torch.cat(own, dim=1)[0].flatten(0, 1).float().numpy() for own in zip(*found, strict=True))
        return odds, ious

    def track(self, picture: np.ndarray, masks: Sequence[np.ndarray]) -> Callable[[int, np.ndarray], np.ndarray]:
        """A function from a later picture to the log odds of each mask's object in it.

        It also takes the picture's number, counted from 1. A picture with the last number replaces the last.
        """
        session = self._session(dtype=self._torch.float32)
        for number, mask in enumerate(masks):
            session.add_mask_inputs(session.obj_id_to_idx(number), 0, self._torch.tensor(mask[None, None]))
        session.obj_with_new_inputs = list(session.obj_ids)
        self._see(session, 0, picture)
        return partial(self._see, session)

    def _see(self, session: Any, number: int, picture: np.ndarray) -> np.ndarray:
        with self._precision():
            found = self._model(session, frame_idx=number, frame=self._pixels(picture))
        session.cache.clear_all()
        session.processed_frames.clear()
        for outputs in session.output_dict_per_obj.values():  # which would grow with the clip
            outputs["non_cond_frame_outputs"].pop(number - self._model.config.max_object_pointers_in_encoder, None)
        return found.pred_masks[:, 0].float().numpy()

    def _pixels(self, picture: np.ndarray) -> Any:
        return self._torch.from_numpy((picture - MEAN) / SPREAD).permute(2, 0, 1)

    def _precision(self) -> Any:
        """bfloat16 is faster where the processor has it, and far slower elsewhere."""
        has_it = self._torch.cpu.get_capabilities().get("avx512_bf16", False)
        return self._torch.autocast("cpu", self._torch.bfloat16, enabled=has_it)


def _load(transformers: Any, source: str | os.PathLike[str]) -> Any:
    is_name = isinstance(source, str) and HUB_NAME.fullmatch(source) and not Path(source).exists()
    if not (is_name or Path(source).is_dir()):
        raise ValueError(f"{source} is not a folder; SAM 2 needs one with config.json and model.safetensors")
    try:
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        if not isinstance(config, transformers.Sam2VideoConfig):
            raise ValueError(f"it is a model of the type {config.model_type}")
        config.image_size = config.prompt_encoder_config.image_size = SIDE
        config.vision_config.backbone_config.image_size = [SIDE, SIDE]
        config.vision_config.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
        config.memory_attention_rope_feat_sizes = [SIDE // 16] * 2
        model, read = transformers.Sam2VideoModel.from_pretrained(
            source, config=config, dtype="float32", use_safetensors=True, output_loading_info=True
        )
        if read["missing_keys"]:
            raise ValueError(f"it lacks {len(read['missing_keys'])} of the weights")
    except Exception as error:  # each of several libraries has its own
        raise ValueError(f"cannot load {source} as a SAM 2 video model, from a folder or the hub: {error}") from error
    return model
