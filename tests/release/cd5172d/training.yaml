training: {gpus: 512, pp: 8, ep: 64, schedule: zb1p, batch: 4096}
